# Proposed by the caller. Edit this file, and run again.
# Under each class are its found concepts, as in report.html. To name one, remove the #
# and write the name after the =. To strike one, write the word strike there.
beach:
- beach feature 1 = sunny shapes
- blue square
- yellow circle
# - beach feature 2 =
# - beach feature 3 =
night:
- black square
- blue cross
- night feature 1 = strike
# - night feature 2 =
