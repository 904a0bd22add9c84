"""The methods and forms of the thesis and the poster, and the baselines that they use."""
