// test/long/transparency-oldest.test.ts plays the same on the oldest version.

import { NEW } from '../harness/programs.ts';
import { describeTransparency } from './transparency.suite.ts';

describeTransparency(NEW);
