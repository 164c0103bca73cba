# Proposed by concepts-da4bef46.json. Edit this file, and run again.
# Under each class are its found concepts, as in report.html. To name one, remove the #
# and write the name after the =. To strike one, write the word strike there.
# These found concepts are those of run ab2024bd.
beach:
- blue square
- yellow circle
- beach feature 1 = sunny shapes
# - beach feature 2 =
night:
- black square
- blue cross
- night feature 1 = strike
# - night feature 2 =
