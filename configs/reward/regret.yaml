name: regret
