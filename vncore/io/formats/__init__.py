"""One `ShapeFile` class per format. Each keeps the file's order, and rewrites only coordinates and normals."""
