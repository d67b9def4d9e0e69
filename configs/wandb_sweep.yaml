# For `wandb sweep`, not for --config.
method: bayes
metric: {name: val/iou, goal: maximize}
command: [rist, fit, --config=rist_airplane_cpu, --monitor=val/iou, --wandb, "${args}"]
parameters:
  model.optimization.learning_rate: {distribution: log_uniform_values, min: 0.0005, max: 0.01}
  model.loss.mse: {values: [100, 300, 1000]}
  model.loss.guide: {values: [30, 100, 300]}
