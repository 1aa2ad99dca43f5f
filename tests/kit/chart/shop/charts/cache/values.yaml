global: {tier: bronze, zone: a}
service: {port: 6379}
note: default
