name: learnability
