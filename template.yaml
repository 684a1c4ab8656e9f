AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Longthread, memory for AI agents

Parameters:
  SecretName:
    Type: String
    Default: longthread
    AllowedPattern: '[\w/+=.@-]+'
    Description: The secret in Secrets Manager that `make secret` or `make provision` wrote
  Model:
    Type: String
    Default: ""
    AllowedPattern: '^$|^(bedrock:(?!arn:)|openai:|anthropic:)\S+$'
    Description: bedrock:ID, openai:NAME or anthropic:NAME. Empty leaves messages unobserved
  LargeModel:
    Type: String
    Default: ""
    AllowedPattern: '^$|^(bedrock:(?!arn:)|openai:|anthropic:)\S+$'
    Description: Another model, for long inputs
  ModelConcurrency:
    Type: Number
    Default: 5
    MinValue: 2
    MaxValue: 1000
    Description: The most model calls at once
  Embedder:
    Type: String
    Default: bedrock:amazon.titan-embed-text-v2:0
    AllowedPattern: '^local$|^(bedrock:(?!arn:)|openai:)\S+$'
    Description: bedrock:ID (Titan), openai:NAME or local. The Vector index must have its dimension
  EmbedderLayerArn:
    Type: String
    Default: ""
    Description: For the local embedder only, the output of the stack from infra/embedder-layer.yaml
  IndexConcurrency:
    Type: Number
    Default: 20
    MinValue: 2
    MaxValue: 1000
    Description: The most indexing jobs at once. Each may make 8 calls to Titan at once
  Reranker:
    Type: String
    Default: ""
    AllowedPattern: '^$|^(bedrock:(?!arn:)|cohere:)\S+$'
    Description: bedrock:ID or cohere:NAME. Empty for none
  CorsOrigins:
    Type: String
    Default: ""
    AllowedPattern: '^$|^\*$|^([a-z][a-z0-9+.-]*://[\w.:-]+/?[, ]*)+$'
    Description: Origins whose web pages may call the API, with commas between them. Empty for none
  Architecture:
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
  SnapStart:
    Type: String
    Default: None
    AllowedValues: [None, PublishedVersions]
    Description: PublishedVersions shortens cold starts, for a monthly charge
  RequestsPerSecond:
    Type: Number
    Default: 100
    MinValue: 1
    Description: Past this rate on a route, or this many at once, API Gateway answers 429
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 7, 14, 30, 60, 90, 180, 365, 731, 1827, 3653]

Rules:
  LocalEmbedderHasItsLayer:
    RuleCondition: !Equals [!Ref Embedder, local]
    Assertions:
      - Assert: !Not [!Equals [!Ref EmbedderLayerArn, ""]]
        AssertDescription: The local embedder needs EmbedderLayerArn. See docs/deploying.md

Conditions:
  HasEmbedderLayer: !Not [!Equals [!Ref EmbedderLayerArn, ""]]
  HasReranker: !Not [!Equals [!Ref Reranker, ""]]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [!Ref Architecture]
    Handler: app.handler
    MemorySize: 1024
    Timeout: 29
    Layers:
      - !Ref CoreLayer
      - !If [HasEmbedderLayer, !Ref EmbedderLayerArn, !Ref AWS::NoValue]
    LoggingConfig: {LogGroup: !Ref FunctionLog}
    SnapStart: {ApplyOn: !Ref SnapStart}
    # SnapStart works on versions only. An old one would keep its snapshot, and its charge.
    AutoPublishAlias: live
    VersionDeletionPolicy: Delete
    Environment:
      Variables:
        LONGTHREAD_SECRET_ID: !Ref SecretName
        LONGTHREAD_MODEL: !Ref Model
        LONGTHREAD_LARGE_MODEL: !Ref LargeModel
        LONGTHREAD_EMBEDDER: !Ref Embedder
        LONGTHREAD_EMBEDDER_DIR: /opt/embedder
        LONGTHREAD_RERANKER: !Ref Reranker
        LONGTHREAD_CORS_ORIGINS: !Ref CorsOrigins
        LONGTHREAD_INDEX_QUEUE_URL: !Ref IndexQueue
        LONGTHREAD_MODEL_QUEUE_URL: !Ref ModelQueue
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName

Resources:
  Api:
    Type: AWS::Serverless::HttpApi
    Properties:
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref RequestsPerSecond
        ThrottlingBurstLimit: !Ref RequestsPerSecond
      AccessLogSettings:
        DestinationArn: !GetAtt ApiLog.Arn
        # No query string, since it holds ids.
        Format: >-
          {"correlation_id":"$context.requestId","route":"$context.routeKey",
          "status":"$context.status","ms":"$context.responseLatency",
          "error":"$context.error.responseType"}

  CoreLayer:
    Type: AWS::Serverless::LayerVersion
    Properties:
      ContentUri: layers/core
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64, x86_64]
      PublishLambdaVersion: true
      RetentionPolicy: Delete
    Metadata:
      BuildMethod: makefile
      # SAM wants one named. The build makes both.
      BuildArchitecture: arm64

  GenerateContext:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/generate_context
      Role: !GetAtt GenerateContextRole.Arn
      AutoPublishAliasAllProperties: true
      # SAM publishes no version when only a parameter changes, but a new description does.
      # It may have 256 characters, so the layer goes by its name and version.
      VersionDescription: &parameters !Sub
        - ${Architecture} ${SnapStart} ${SecretName} ${Model} ${LargeModel} ${Embedder} ${Reranker} ${Layer} ${CorsOrigins}
        - Layer: !Select [1, !Split [":layer:", !Sub "${EmbedderLayerArn}:layer:"]]
      Events:
        Context:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /v1/context}
        Search:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /v1/search}

  UpdateMemory:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/update_memory
      Role: !GetAtt UpdateMemoryRole.Arn
      AutoPublishAliasAllProperties: true
      VersionDescription: *parameters
      Events:
        EverythingElse:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/{proxy+}"}

  Mcp:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/mcp_server
      Role: !GetAtt McpRole.Arn
      AutoPublishAliasAllProperties: true
      VersionDescription: *parameters
      Events:
        Endpoint:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /mcp}
        Metadata:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /.well-known/oauth-protected-resource}
        EndpointMetadata:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /.well-known/oauth-protected-resource/mcp}

  Observe:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/observe
      Role: !GetAtt ObserveRole.Arn
      AutoPublishAliasAllProperties: true
      VersionDescription: *parameters
      Timeout: 900
      # It hands a long backlog on to itself through the queues.
      RecursiveLoop: Allow
      # The next sweep makes up for one that failed.
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Events:
        IndexJobs:
          Type: SQS
          Properties:
            Queue: !GetAtt IndexQueue.Arn
            BatchSize: 5
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref IndexConcurrency}
        ModelJobs:
          Type: SQS
          Properties:
            Queue: !GetAtt ModelQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref ModelConcurrency}
        Sweep:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-sweep
            ScheduleExpression: rate(1 minute)
            RetryPolicy: {MaximumRetryAttempts: 0}
        ObserveNow:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /v1/observe}
        ReflectNow:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /v1/reflect}
        Status:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /v1/status}
        Reindex:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /v1/reindex}
        Doctor:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /v1/doctor}

  # Visibility is six times the function's timeout. The sweep resends work long before that.
  IndexQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 5400
      SqsManagedSseEnabled: true
      RedrivePolicy: {deadLetterTargetArn: !GetAtt IndexDeadLetters.Arn, maxReceiveCount: 5}

  ModelQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 5400
      SqsManagedSseEnabled: true
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ModelDeadLetters.Arn, maxReceiveCount: 5}

  IndexDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {MessageRetentionPeriod: 1209600, SqsManagedSseEnabled: true}

  ModelDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {MessageRetentionPeriod: 1209600, SqsManagedSseEnabled: true}

  # One log for all the functions, so that one query follows a request into its jobs.
  FunctionLog:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /longthread/${AWS::StackName}/functions
      RetentionInDays: !Ref LogRetentionDays

  ApiLog:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/longthread/${AWS::StackName}/api
      RetentionInDays: !Ref LogRetentionDays

  # Roles are written out because SAM's own would reach every log group and every queue.
  GenerateContextRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: &lambda
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref MayRun]

  UpdateMemoryRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      ManagedPolicyArns: [!Ref MayRun, !Ref MaySendJobs]

  McpRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      ManagedPolicyArns: [!Ref MayRun, !Ref MaySendJobs]

  ObserveRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      ManagedPolicyArns: [!Ref MayRun, !Ref MaySendJobs, !Ref MayDoJobs]

  # Each Select takes the ID from "bedrock:ID". For any other setting it gives "none".
  MayRun:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Write the log, read the secret, and call the embedder and the reranker
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt FunctionLog.Arn
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${SecretName}-??????
          - Effect: Allow
            Action: bedrock:InvokeModel
            Resource: !Sub
              - arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${Id}
              - Id: !Select [1, !Split ["bedrock:", !Sub "${Embedder}bedrock:none"]]
          - Effect: Allow
            Action: bedrock:InvokeModel
            Resource: !Sub
              - arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${Id}
              - Id: !Select [1, !Split ["bedrock:", !Sub "${Reranker}bedrock:none"]]
          # This action takes no resource. The statement above limits it to one model.
          - !If [HasReranker, {Effect: Allow, Action: bedrock:Rerank, Resource: "*"}, !Ref AWS::NoValue]

  MaySendJobs:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Send to the job queues
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: [!GetAtt IndexQueue.Arn, !GetAtt ModelQueue.Arn]

  MayDoJobs:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Take from the job queues and call the models
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
            Resource: [!GetAtt IndexQueue.Arn, !GetAtt ModelQueue.Arn]
          # For the doctor's report.
          - Effect: Allow
            Action: [sqs:GetQueueAttributes, sqs:GetQueueUrl]
            Resource: [!GetAtt IndexDeadLetters.Arn, !GetAtt ModelDeadLetters.Arn]
          # An ID names a model or an inference profile, which in turn calls a model in any region.
          - Effect: Allow
            Action: bedrock:InvokeModel
            Resource:
              - !Sub
                - arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${Id}
                - &model {Id: !Select [1, !Split ["bedrock:", !Sub "${Model}bedrock:none"]]}
              - !Sub
                - arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${Id}
                - &large {Id: !Select [1, !Split ["bedrock:", !Sub "${LargeModel}bedrock:none"]]}
              - &model-profile !Sub
                - arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${Id}
                - *model
              - &large-profile !Sub
                - arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${Id}
                - *large
              # The cards of OpenAI's and xAI's models ask for this too.
              - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:project/default
          - Effect: Allow
            Action: bedrock:InvokeModel
            Resource: !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/*
            Condition:
              StringEquals:
                bedrock:InferenceProfileArn: [*model-profile, *large-profile]

Outputs:
  Url:
    Description: The value for LONGTHREAD_URL
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  McpUrl:
    Description: The address to give an MCP client
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}/mcp
  # For infra/monitoring.yaml.
  ApiId:
    Value: !Ref Api
    Export: {Name: !Sub "${AWS::StackName}-ApiId"}
  IndexQueueName:
    Value: !GetAtt IndexQueue.QueueName
    Export: {Name: !Sub "${AWS::StackName}-IndexQueueName"}
  ModelQueueName:
    Value: !GetAtt ModelQueue.QueueName
    Export: {Name: !Sub "${AWS::StackName}-ModelQueueName"}
  IndexDeadLettersName:
    Value: !GetAtt IndexDeadLetters.QueueName
    Export: {Name: !Sub "${AWS::StackName}-IndexDeadLettersName"}
  ModelDeadLettersName:
    Value: !GetAtt ModelDeadLetters.QueueName
    Export: {Name: !Sub "${AWS::StackName}-ModelDeadLettersName"}
  ObserveFunction:
    Value: !Ref Observe
    Export: {Name: !Sub "${AWS::StackName}-ObserveFunction"}
