import { NEW } from '../harness/programs.ts';
import { describePlacement } from './suites.ts';

// test/long/ runs the same on the oldest version.
describePlacement(NEW);
