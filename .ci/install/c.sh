# The C target.
debian clang g++ libclang-rt-dev
