# The SQL engines that are not Python packages.
command -v java >/dev/null || debian default-jre-headless
debian mariadb-server postgresql sqlite3
conda_forge mysql mysql-server=8.4
conda_forge trino trino-server
