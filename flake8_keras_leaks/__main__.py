from flake8_keras_leaks.cli import main

if __name__ == "__main__":
    main(prog_name="keras-leaks")
