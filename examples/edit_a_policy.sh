#!/bin/sh
# From a table to rules that a committee has edited, and on to verified SQL. The table is synthetic.
#
#     sh examples/edit_a_policy.sh
set -eu
table=$(dirname "$0")/churn.csv

treegen learn "$table" --target churn -o tree.json >/dev/null
treegen shorten tree.json --data "$table" -o learned.rules

# The committee moves a cut and adds an override. A person would do this in any text editor.
awk '/^Rule 1:/ { print "# Agreed in May: family plans are never called."
                  print "Rule 90: IF plan is \"family\" THEN churn is no\n" }
     { sub(/support_calls is 5 or more/, "support_calls is 6 or more"); print }' \
    learned.rules >policy.rules

treegen recount policy.rules "$table" -o counted.rules
treegen diff learned.rules counted.rules --data "$table" || [ $? = 1 ] # 1 means that they differ

treegen emit counted.rules --dialect sqlite --table customers --rule-id --proba -o policy.sql
treegen verify counted.rules --to sql --code policy.sql --data "$table"
