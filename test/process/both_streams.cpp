// Runs both builds of null_stream.cu.
int check_legacy();
int check_per_thread();

int main() {
  const int legacy = check_legacy();
  return legacy != 0 ? legacy : check_per_thread();
}
