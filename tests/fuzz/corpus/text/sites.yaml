sites:
  - {name: campus, cores: 16, slurm: {partition: main}}
  - name: centre
    cores: 128
    speed: 2
    slurm: {ssh: me@login.example.org, time: 8h, pilot_cores: 32, sbatch_options: [--mem=64G], allow_commands: true}
