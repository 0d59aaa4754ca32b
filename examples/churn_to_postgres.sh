#!/bin/sh
# A churn table to a PostgreSQL view that is verified where it lives. Needs psql and the
# `postgres` extra.
#
#     sh examples/churn_to_postgres.sh postgresql://localhost/shop
#
# Writes churn.json and churn_view.sql in the current folder. In the database it creates the schema
# treegen_example, which must not exist yet, and drops it at the end.
set -eu
url=${1:?give the URL of a PostgreSQL database}
customers=$(dirname "$0")/churn.csv # synthetic

sql() { psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 "$@" "$url"; }

sql --command "CREATE SCHEMA treegen_example"
trap 'sql --command "SET client_min_messages = error; DROP SCHEMA treegen_example CASCADE"' EXIT
sql --command "CREATE TABLE treegen_example.customers (
    customer_id text PRIMARY KEY, signed_up date, plan text, region text, monthly_fee numeric,
    support_calls integer, logins integer, payment text, churn text)"
sql --command "COPY treegen_example.customers FROM STDIN CSV HEADER" <"$customers"

# Learn a tree, write it as a view over the table, and create the view.
treegen learn "$customers" --target churn -o churn.json -o churn_view.sql --dialect postgres \
    --table treegen_example.customers --view treegen_example.churn_risk \
    --keep customer_id --proba --rule-id
sql --file churn_view.sql

# The command for your CI. It checks the file, the table's columns and rows, and the live view.
check() {
    treegen verify churn.json --to sql --url "$url" --code churn_view.sql \
        --view treegen_example.churn_risk
}
check

# Something upstream starts to write in capitals. The view still runs, and is now wrong.
sql --command "UPDATE treegen_example.customers SET plan = upper(plan), payment = upper(payment)"
if check; then
    echo "verify should have failed" >&2
    exit 1
fi
echo "verify failed, as it should, after the table changed."
