confined: true
