version: 2
updates:
  - package-ecosystem: gomod
    directories: ["/", "/bench", "/integration"]
    schedule:
      interval: weekly
  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: weekly
