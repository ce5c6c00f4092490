vars: {things: "a,b"}
members:
  w: {agent: shell, count: 2, each_host: true, hosts: role=web}
tasks:
  one: {member: w, subject: "{{item}}", command: "true", for_each: things, items: url}
  two: {command: "true", after: [one], paths: [a/*], timeout: 5m}
