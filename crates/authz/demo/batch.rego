
# Lets leastwise ask about many cases in one request.
batch := [[d | d := allow with input as c] | some c in input.cases]
