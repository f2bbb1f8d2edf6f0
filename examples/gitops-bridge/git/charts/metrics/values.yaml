cluster: {}
logLevel: info
retention: 1d
