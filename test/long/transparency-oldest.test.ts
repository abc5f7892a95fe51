import { describeTransparency } from '../cluster/transparency.suite.ts';
import { OLD } from '../harness/programs.ts';

describeTransparency(OLD);
