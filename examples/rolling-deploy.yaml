# Deploys to one server, asks you, and then deploys to the others. It needs no model.
# Put your own commands in place of ~/bin/deploy and ~/bin/healthy, and label the servers first:
#
#   lead host label web1 ring=canary
#   lead host label web2 ring=main
#   lead run rolling-deploy.yaml v1.4.2
description: Deploy to a canary, and to the other servers once you agree.
needs_goal: true

members:
  canary: {agent: shell, each_host: true, hosts: ring=canary}
  server: {agent: shell, each_host: true, hosts: ring=main}

tasks:
  try:
    member: canary
    subject: Deploy to {{host}}
    command: ~/bin/deploy "$goal" && ~/bin/healthy
    timeout: 10m
  agree:
    gate: The canary is healthy on {{goal}}. Deploy to the other servers?
    after: try
  deploy:
    member: server
    subject: Deploy to {{host}}
    command: ~/bin/deploy "$goal" && ~/bin/healthy
    timeout: 10m
    after: agree
