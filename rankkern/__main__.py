from rankkern.cli import main

main(prog_name="rankkern")
