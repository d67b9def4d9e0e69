"""What RIST and CHOIR share. Points are rows, `(..., N, 3)`; vector features are `(..., 3, C)`."""
