# For `choir test`.
model:
  network: PrincipalAxes
