# Proposed by generated-lists. Edit this file, and give it back with --concepts.
beach:
- black heart
- blue square
- green star
- pink square
- purple circle
- red triangle
- yellow circle
night:
- black square
- blue cross
- green heart
- pink cross
- purple square
- red circle
- yellow star
