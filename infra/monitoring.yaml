AWSTemplateFormatVersion: "2010-09-09"
Description: Alarms and a dashboard for a Longthread stack

Parameters:
  Stack:
    Type: String
    Default: longthread
    Description: The name of the stack to watch
  Email:
    Type: String
    Default: ""
    Description: Where alarms go. Empty leaves the topic for you to subscribe to
  SlowMilliseconds:
    Type: Number
    Default: 1000
    Description: The latency that 95 in 100 requests should stay under

Conditions:
  HasEmail: !Not [!Equals [!Ref Email, ""]]

Resources:
  Topic:
    Type: AWS::SNS::Topic

  Subscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties: {TopicArn: !Ref Topic, Protocol: email, Endpoint: !Ref Email}

  Faults:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A request or a job met a bug. The log has its frames
      Namespace: Longthread
      MetricName: Faults
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  ServerErrors:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Over 2% of requests fail, in a store, a function or Lambda's concurrency
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: {Fn::ImportValue: !Sub "${Stack}-ApiId"}}]
      Statistic: Average
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.02
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  Unavailable:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A store or a provider is down, full or limiting requests
      Namespace: Longthread
      MetricName: Unavailable
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  RecallSkipped:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Prompts go out without recall, because Vector or the embedder fails
      Namespace: Longthread
      MetricName: RecallSkipped
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  DailyTokens:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A resource has used its observation.daily_tokens, so an agent may be looping. The log names the job
      Namespace: Longthread
      MetricName: DailyTokensReached
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  Slow:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Requests have been slow for 15 minutes
      Namespace: Longthread
      MetricName: Latency
      Dimensions: [{Name: service, Value: !Ref Stack}]
      ExtendedStatistic: p95
      EvaluateLowSampleCountPercentile: ignore
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref SlowMilliseconds
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  Backlog:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Background work is over 15 minutes late
      Namespace: Longthread
      MetricName: BacklogAge
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: Maximum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 900000
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  SweepStopped:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No sweep has finished for 10 minutes, so lost and delayed jobs are not sent
      Namespace: Longthread
      MetricName: JobsSwept
      Dimensions: [{Name: service, Value: !Ref Stack}]
      Statistic: SampleCount
      Period: 600
      EvaluationPeriods: 1
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Topic]

  # A worker that is never invoked, or is killed, writes no metric. Only SQS can tell.
  IndexStalled:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An indexing or purging job has been in its queue for 20 minutes
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {Fn::ImportValue: !Sub "${Stack}-IndexQueueName"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1200
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  ModelStalled:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An observing or reflecting job has been in its queue for 20 minutes
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {Fn::ImportValue: !Sub "${Stack}-ModelQueueName"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1200
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  IndexDeadLetters:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An indexing or purging job failed five times
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {Fn::ImportValue: !Sub "${Stack}-IndexDeadLettersName"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  ModelDeadLetters:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An observing or reflecting job failed five times
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {Fn::ImportValue: !Sub "${Stack}-ModelDeadLettersName"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${Stack}-${AWS::Region}
      DashboardBody: !Sub
        - |
          {"widgets": [
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
                ["AWS/ApiGateway", "Count", "ApiId", "${Api}"],
                ["AWS/ApiGateway", "4xx", "ApiId", "${Api}"],
                ["AWS/ApiGateway", "5xx", "ApiId", "${Api}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Latency", "region": "${AWS::Region}", "stat": "p50", "metrics": [
                ["Longthread", "Latency", "service", "${Stack}", {"label": "p50"}],
                ["Longthread", "Latency", "service", "${Stack}", {"stat": "p99", "label": "p99"}],
                ["AWS/ApiGateway", "Latency", "ApiId", "${Api}", {"stat": "p99", "label": "p99 with cold starts"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Failures", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
                ["Longthread", "Faults", "service", "${Stack}"],
                ["Longthread", "Unavailable", "service", "${Stack}"],
                ["Longthread", "RecallSkipped", "service", "${Stack}"],
                ["Longthread", "HintsLost", "service", "${Stack}"],
                ["Longthread", "JobsDeferred", "service", "${Stack}"],
                ["Longthread", "DailyTokensReached", "service", "${Stack}"],
                ["Longthread", "BadReplies", "service", "${Stack}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Backlog age and job time", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
                ["Longthread", "BacklogAge", "service", "${Stack}"],
                ["Longthread", "JobLatency", "service", "${Stack}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Queued jobs and workers", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Index}"],
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Model}"],
                ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Observe}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Model tokens", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
                ["Longthread", "ModelInputTokens", "service", "${Stack}"],
                ["Longthread", "ModelOutputTokens", "service", "${Stack}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Cuts and merge conflicts", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
                ["Longthread", "Cuts", "service", "${Stack}"],
                ["Longthread", "MergeConflicts", "service", "${Stack}"]]}},
            {"type": "log", "width": 16, "height": 6, "properties": {
              "title": "Warnings and errors", "region": "${AWS::Region}",
              "query": "SOURCE '/longthread/${Stack}/functions' | filter level in ['WARNING', 'ERROR'] | fields @timestamp, correlation_id, message | sort @timestamp desc | limit 50"}}
          ]}
        - Api: {Fn::ImportValue: !Sub "${Stack}-ApiId"}
          Index: {Fn::ImportValue: !Sub "${Stack}-IndexQueueName"}
          Model: {Fn::ImportValue: !Sub "${Stack}-ModelQueueName"}
          Observe: {Fn::ImportValue: !Sub "${Stack}-ObserveFunction"}

Outputs:
  TopicArn:
    Description: Alarms are published here
    Value: !Ref Topic
