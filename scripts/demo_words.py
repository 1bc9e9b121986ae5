"""Print a few words of a model whose neighbours are worth a look: common ones, but not the commonest."""

import sys

import glovetools

words = glovetools.load(sys.argv[1]).words
familiar = [word for word in ("file", "integer", "thread", "socket") if word in words[:2000]]
content = [word for word in words[len(words) // 100 :] if len(word) > 3 and word.isalpha()] or words
print(*(familiar if len(familiar) == 4 else content[:200:50]), sep="\n")
