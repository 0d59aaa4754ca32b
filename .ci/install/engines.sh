# The SQL engines that are not Python packages.
command -v java >/dev/null || debian default-jre-headless
debian mariadb-server postgresql sqlite3
