# Any program that speaks the Agent Client Protocol. Its member names the command.
title: The agent
other_providers: ['*']
