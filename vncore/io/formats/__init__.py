"""One `ShapeFile` class per format. Each keeps the file's order, and changes only positions and directions.

The readers are ours because rows and faces must keep their numbers, and all other bytes must survive a rewrite.
trimesh and meshio regroup faces and round survey coordinates, plyfile is GPL, pypcd4 rounds what it writes as text,
and none of them checks a limit before it allocates. Only LAS is left to a library, laspy.
"""
