status:
  names:
  - here
  - elsewhere
