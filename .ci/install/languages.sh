# The toolchains of the other code targets.
command -v node >/dev/null || debian nodejs
command -v javac >/dev/null || debian default-jdk-headless
# Debian's Go and Rust are too old, and it has no .NET.
command -v go >/dev/null || conda_forge go go-nocgo
rustc --version &>/dev/null && clippy-driver --version &>/dev/null || conda_forge rust rust
if ! command -v dotnet >/dev/null; then
    conda_forge dotnet dotnet-sdk=8 dotnet-runtime=8
    PATH=$PATH:${XDG_CACHE_HOME:-$HOME/.cache}/treegen-ci/dotnet/lib/dotnet
fi
