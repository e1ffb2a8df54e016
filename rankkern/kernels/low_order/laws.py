from rankkern.positions.laws import position_law as position_law
