"""Train sb3-contrib's MaskablePPO on one night, from the physical form. Needs sb3-contrib."""

import gymnasium
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import skysched

night = skysched.families.random_signal_night(seed=0, targets=100)


def make():
    return gymnasium.make("skysched/Night-v0", problem=night, form="physical")


envs = VecNormalize(make_vec_env(make, n_envs=8, seed=0), norm_obs=False)
agent = MaskablePPO("MlpPolicy", envs, n_steps=256, batch_size=256, gamma=0.98, seed=0)
agent.learn(200_000)

env, over = make(), False
observation, info = env.reset(seed=0)
while not over:
    action, _ = agent.predict(observation, action_masks=info["action_mask"], deterministic=True)
    observation, _, over, _, info = env.step(action)

print(f"MaskablePPO {env.unwrapped.plan().score:.2f}, of a bound of {night.bound:.2f}")
for name in ("greedy", "search"):
    print(f"{name} {skysched.solve(night, name).score:.2f}")
