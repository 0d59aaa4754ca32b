# The C target, and the microcontrollers that its small form is built for.
debian clang g++ libclang-rt-dev
debian gcc-arm-none-eabi libnewlib-dev gcc-avr avr-libc simavr
