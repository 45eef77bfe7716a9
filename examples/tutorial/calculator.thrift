exception Undefined {
  1: string why
}

service Calculator {
  double divide(1: double a, 2: double b) throws (1: Undefined undefined)
}
