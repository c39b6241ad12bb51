setting: main
