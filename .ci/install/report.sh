# The report runs in a browser, and pictures go through Graphviz.
debian chromium chromium-driver fonts-noto-cjk graphviz
