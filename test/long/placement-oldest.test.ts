import { OLD } from '../harness/programs.ts';
import { describePlacement } from '../placement/suites.ts';

describePlacement(OLD);
