# Both seats train, for the steps that the defaults or the experiment give them.
{}
