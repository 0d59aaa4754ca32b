"""Rules in words and pictures, for people.

wording.py words one condition, and rulebook.py one rule and the paragraphs round the rules.
documents.py lays them out as pages, and rules.py is the public sequence. outline.py is a tree
node by node, for tree_text.py and picture/. The words themselves are in templates/prose/.
"""
