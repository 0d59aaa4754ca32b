# The spreadsheet that runs the excel target.
debian libreoffice-calc
