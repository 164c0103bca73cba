# Proposed by the caller. Edit this file, and run again.
beach:
- blue square
- green star
- long horns
- red triangle
- yellow circle
night:
- black square
- blue cross
- long horns
- red circle
- yellow star
