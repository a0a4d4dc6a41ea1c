name: zero_sum
