# The toolchains of the other code targets.
command -v node >/dev/null || debian nodejs
