from kronfit.cli.main import main

if __name__ == "__main__":  # Spawned workers import this module too.
    main()
