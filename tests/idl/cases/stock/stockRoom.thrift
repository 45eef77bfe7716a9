namespace * MyShop

struct Crate { 1: binary seal }

service Counter {
  i32 count()
}
