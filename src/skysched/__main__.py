from skysched.cli import main

main()
