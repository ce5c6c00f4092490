# Any program that speaks the Agent Client Protocol. Its member names the command.
title: The agent
# Gemini CLI may be the program.
retries: '^\[Retry '
other_providers: ['*']
