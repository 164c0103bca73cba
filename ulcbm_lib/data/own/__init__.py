"""The one reader of people's answers: `--labels`, `--checked`, and the explorer's file."""
