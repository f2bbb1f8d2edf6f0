cluster: {}
logLevel: info
ttl: 5m
