# The report runs in a browser, Poppler reads what it prints, and pictures go through Graphviz.
debian chromium chromium-driver fonts-noto-cjk graphviz poppler-utils
